package maillink

import "github.com/sentproof/sentproof/internal/message/phrase"

// Each list runs through English, German, French, Spanish and Portuguese,
// Italian, Dutch and the Nordic languages, then the rest.

// urgentActions are what transactional mail exists to ask for.
var urgentActions = phrase.NewList("confirm|verif|activate|reactivate|validate|reset|recover|unlock|accept|approve|authori|sign in|log in|login|log on|" +
	"signin|magic link|join |pay |set up|setup|complete |finish |new password|change your password|change my password|change password|set your password|" +
	"set password|set a password|choose a password|create a password|claim|redeem|renew|rsvp|" +
	"bestätig|aktivier|zurücksetzen|zurückzusetzen|neues passwort|anmelden|einloggen|annehmen|akzeptier|bezahlen|beitreten|" +
	"vérifi|activer|activez|valider|validez|réinitialis|nouveau mot de passe|connecter|connectez|payer|rejoindre|rejoign|" +
	"activar|activa |ativar|ative |validar|restablec|redefin|recuper|nueva contraseña|nova senha|acept|aceit|iniciar sesión|inicia sesión|pagar|unirse|únete|" +
	"conferm|attiva|reimposta|accett|accedi|paga |bevestig|activeer|activeren|opnieuw instellen|inloggen|betaal|" +
	"bekräft|bekræft|bekreft|aktiver|återställ|nulstil|tilbakestill|logga in|logg inn|log ind|vahvist|" +
	"potwierd|aktyw|zreset|zaloguj|zweryfik|potvr|ověř|megerősít|onayla|doğrula|sıfırla|etkinleştir|konfirmasi|aktifkan|atur ulang|xác nhận|xác minh|đặt lại|" +
	"подтвер|активир|сброс|восстанов|войти|принять|оплатить|підтверд|скинути|επιβεβαι|" +
	"确认|確認|验证|驗證|激活|啟用|重置|重設|登录|登入|接受|認証|再設定|リセット|ログイン|有効化|承認|확인|인증|재설정|로그인|수락|" +
	"تأكيد|تفعيل|إعادة تعيين|تایید|אימות|אישור|איפוס|पुष्टि|सत्यापित|रीसेट|ยืนยัน|")

// actions are the other things that a link may invite.
var actions = phrase.NewList("view |see |open |go to|get |start|track|download|review|rate |reply|respond|read |shop |buy |book |try |upgrade|update |" +
	"continue|check |access |explore|discover|watch|register|sign |create |add |write |leave |take |tell us|give |manage your order|manage order|manage booking|" +
	"browse|order now|apply|schedule|retry|secure|show |visit|launch|install|subscribe|donate|vote|send |share |invite |use |return to|" +
	"ansehen|anzeigen|öffnen|verfolgen|herunterladen|bewerten|starten|jetzt|zum |zur |" +
	"voir |consulte|ouvrir|suivre|suivez|télécharge|découvr|commence|accéde|ver |abrir|seguir|rastre|descarg|baixar|acess|acced|empez|comenz|começ|ir a|" +
	"vedi |visualizza|apri |scarica|scopri|traccia|vai a|bekijk|volg |visa |se |vis |katso|zobacz|sprawdź|otwórz|pobierz|zobrazit|görüntüle|lihat|xem |" +
	"посмотреть|открыть|перейти|скачать|отследить|переглянути|查看|下载|下載|打开|立即|前往|見る|開く|ダウンロード|보기|열기|바로가기|عرض|")

// pointers are labels that leave it to their sentence to say what they do.
var pointers = phrase.NewList("here |this link|link |click|tap |this page|hier |ici |lien |aquí|aqui |enlace|qui |här |her |tästä|tutaj|zde |buraya|" +
	"здесь|сюда|ссылк|тут |这里|這裡|此处|此處|链接|こちら|ここ|여기|هنا|כאן|")

var unsubscribing = phrase.NewList("unsubscrib|un subscribe|unsub |opt out|optout|opting out|stop receiving|stop these|stop getting|stop emails|stop all emails|remove me|" +
	"remove yourself|leave this list|turn off these|turn off email|turn off notif|cancel email|" +
	"abmeld|abbestell|abzumelden|abzubestellen|austragen|désabonn|désinscri|desabonn|desinscri|" +
	"darse de baja|darte de baja|date de baja|darme de baja|dar de baja|dése de baja|baja |desuscrib|cancelar suscripción|cancelar la suscripción|anular la suscripción|" +
	"anular suscripción|cancelar tu suscripción|cancelar inscrição|cancelar a inscrição|cancelar sua inscrição|cancelar subscrição|anular subscrição|cancelar assinatura|descadastr|" +
	"disiscriv|annulla iscrizione|annulla l iscrizione|annullare l iscrizione|cancella iscrizione|cancellati|afmeld|uitschrijv|schrijf je uit|uit te schrijven|af te melden|" +
	"avregistrer|avsluta prenumeration|avprenumerer|avmeld|meld deg av|frameld|peruuta tilaus|" +
	"wypisz|wypisać|zrezygnuj z|anuluj subskrypcj|odhlásit|odhlášení|leiratkoz|dezabon|abonelikten|aboneliği iptal|berhenti berlangganan|hủy đăng ký|" +
	"отпис|отказаться от рассылки|відпис|απεγγραφ|退订|退訂|取消订阅|取消訂閱|配信停止|配信を停止|配信解除|購読解除|購読を解除|登録解除|" +
	"수신거부|수신 거부|구독 취소|구독 해지|إلغاء الاشتراك|لغو اشتراک|הסרה|ביטול הרשמה|सदस्यता समाप्त|सदस्यता छोड़|ยกเลิกการสมัคร|ยกเลิกรับ|")

// unwanted is how a sentence offers to stop mail without the word for it.
var unwanted = phrase.NewList("longer wish to|longer want to|longer like to|not wish to receive|t wish to receive|not want to receive|t want to receive|t want to get|" +
	"t want these|t like these|rather not receive|prefer not to receive|not to receive|to be removed|" +
	"nicht mehr erhalten|keine weiteren|plus recevoir|dejar de recibir|no deseas recibir|no desea recibir|não deseja mais|deixar de receber|non ricevere più|niet meer ontvangen|")

var webViews = phrase.NewList("in browser|in your browser|in a browser|in the browser|web browser|view online|view it online|read online|email online|web version|online version|" +
	"browser version|as a web page|as a webpage|view on the web|view on web|webview|web view|view this email|view email|trouble viewing|not displaying|t see this email|" +
	"im browser|webversion|online version|onlineversion|online ansehen|webansicht|navigateur|version en ligne|version web|navegador|versión web|versión en línea|versão web|" +
	"nel browser|versione web|versione online|in je browser|in uw browser|webversie|online versie|webbläsare|nettleser|i browser|selaimessa|przeglądarce|prohlížeči|tarayıcıda|" +
	"в браузере|веб версия|浏览器|瀏覽器|网页版|ブラウザで|ウェブで|브라우저에서|웹에서 보기|المتصفح|")

// copying is how a sentence offers a link's URL to copy, which may also speak of a browser.
var copying = phrase.NewList("copy|paste|kopier|copie|copia|copiar|kopieer|skopiuj|скопир|复制|複製|コピー|복사|")

// smallPrint labels the links that stand under every message.
var smallPrint = phrase.NewList("privacy|terms |legal|imprint|cookie|policy|policies|preferences|notification settings|email settings|manage notif|manage subscription|" +
	"manage your notif|manage your email|manage your subscription|manage email|update your profile|update profile|forward to a friend|powered by|sent by|sent with|" +
	"about us|careers|blog |app store|google play|play store|why did i get|report abuse|report spam|address book|" +
	"impressum|datenschutz|agb |nutzungsbedingungen|confidentialité|mentions légales|conditions |préférences|privacidad|términos|termos |aviso legal|preferencias|preferências|" +
	"termini |voorwaarden|integritet|prywatno|regulamin|конфиденциальност|隐私|隱私|条款|プライバシー|利用規約|개인정보|이용약관|")

var socialNames = phrase.NewList("facebook|twitter|instagram|linkedin|youtube|tiktok|pinterest|mastodon|bluesky|threads |x |follow us|")

// helping marks a link or a sentence that is there in case of trouble.
var helping = phrase.NewList("help |support|contact|faq|question|docs |documentation|knowledge base|live chat|reach us|reach out|get in touch|let us know|email us|" +
	"learn more|more information|more info |community|" +
	"hilfe|kontakt|fragen|aide |assistance|ayuda|soporte|pregunta|ajuda|suporte|contato|dúvida|aiuto|assistenza|contatt|domande|hulp|vragen|hjälp|pomoc|yardım|" +
	"помощ|поддержк|вопрос|帮助|幫助|客服|联系|聯絡|ヘルプ|サポート|問い合わせ|問合せ|도움말|고객센터|문의|مساعدة|الدعم|")

// disowning starts the sentence for someone who did not ask for the mail.
var disowning = phrase.NewList("did not |didn t |wasn t you|was not you|wasn t me|not you |t recogni|not recogni|by mistake|in error|" +
	"nicht angefordert|nicht von ihnen|nicht sie |n avez pas|n êtes pas|no solicit|no has |no fuiste|não solicit|não foi você|non hai |niet aangevraagd|" +
	"не запрашивали|это были не вы|不是您|不是你|心当たり|")

var declining = phrase.NewList("decline|reject|deny|cancel|no |not now|ignore|ablehnen|refuser|rechazar|recusar|rifiuta|weiger|отклонить|拒绝|辞退|거절|")
