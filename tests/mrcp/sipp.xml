<?xml version="1.0"?>
<scenario name="Call, ask what is supported, hold, and hang up">
  <send retrans="500"><![CDATA[
    INVITE sip:mresources@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
    From: <sip:sipp@[local_ip]>;tag=[call_number]
    To: <sip:mresources@[remote_ip]>
    Call-ID: [call_id]
    CSeq: 1 INVITE
    Contact: <sip:sipp@[local_ip]:[local_port]>
    Content-Type: application/sdp
    Content-Length: [len]

    v=0
    o=sipp 1 1 IN IP4 [local_ip]
    s=-
    c=IN IP4 [media_ip]
    t=0 0
    m=application 9 TCP/MRCPv2 1
    a=resource:speechrecog
    m=audio [media_port] RTP/AVP 8
    a=sendonly
  ]]></send>
  <recv response="200"><action>
    <ereg regexp="a=channel:[0-9a-f]+@speechrecog.*a=recvonly" search_in="body" check_it="true" assign_to="found"/>
  </action></recv>
  <send><![CDATA[
    ACK sip:mresources@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
    From: <sip:sipp@[local_ip]>;tag=[call_number]
    To: <sip:mresources@[remote_ip]>[peer_tag_param]
    Call-ID: [call_id]
    CSeq: 1 ACK
    Content-Length: 0
  ]]></send>
  <send retrans="500"><![CDATA[
    OPTIONS sip:mresources@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
    From: <sip:sipp@[local_ip]>;tag=[call_number]
    To: <sip:mresources@[remote_ip]>[peer_tag_param]
    Call-ID: [call_id]
    CSeq: 2 OPTIONS
    Content-Length: 0
  ]]></send>
  <recv response="200"/>
  <send retrans="500"><![CDATA[
    INVITE sip:mresources@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
    From: <sip:sipp@[local_ip]>;tag=[call_number]
    To: <sip:mresources@[remote_ip]>[peer_tag_param]
    Call-ID: [call_id]
    CSeq: 3 INVITE
    Contact: <sip:sipp@[local_ip]:[local_port]>
    Content-Type: application/sdp
    Content-Length: [len]

    v=0
    o=sipp 1 3 IN IP4 [local_ip]
    s=-
    c=IN IP4 [media_ip]
    t=0 0
    m=application 9 TCP/MRCPv2 1
    a=resource:speechrecog
    m=audio [media_port] RTP/AVP 8
    a=inactive
  ]]></send>
  <recv response="200"><action>
    <ereg regexp="a=inactive" search_in="body" check_it="true" assign_to="found"/>
  </action></recv>
  <send><![CDATA[
    ACK sip:mresources@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
    From: <sip:sipp@[local_ip]>;tag=[call_number]
    To: <sip:mresources@[remote_ip]>[peer_tag_param]
    Call-ID: [call_id]
    CSeq: 3 ACK
    Content-Length: 0
  ]]></send>
  <send retrans="500"><![CDATA[
    BYE sip:mresources@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=[branch]
    From: <sip:sipp@[local_ip]>;tag=[call_number]
    To: <sip:mresources@[remote_ip]>[peer_tag_param]
    Call-ID: [call_id]
    CSeq: 4 BYE
    Content-Length: 0
  ]]></send>
  <recv response="200"/>
  <Reference variables="found"/>
</scenario>
